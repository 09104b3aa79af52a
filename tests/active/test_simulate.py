import pytest

from dataset_scripts import DataError
from hf_adapt.active import simulate, simulation
from tests.support import make_records

DATA = make_records("text", 60), make_records("text", 60, "target"), make_records("text", 60, "target", 1)
OPTIONS = {"encoder": "bow", "linear_c": 10, "seeds": [0], "budgets": [15, 40]}


def test_labels_help_and_an_interrupted_simulation_resumes(tmp_path, monkeypatch):
    whole = simulate(*DATA, output_dir=tmp_path, **OPTIONS)
    start, some, more = (steps[0] for steps in whole.curves()["uncertainty"].values())
    assert more.f1 > start.f1 + 0.1
    assert more.labelled[:15] == some.labelled
    assert len(set(more.labelled)) == more.answers == 40
    assert (tmp_path / "curve.png").read_bytes().startswith(b"\x89PNG")

    sizes, adapt = [], simulation.adapt

    def counted(source, target_labelled, **options):
        sizes.append(len(target_labelled or ()))
        return adapt(source, target_labelled=target_labelled, **options)

    monkeypatch.setattr(simulation, "adapt", counted)
    monkeypatch.setattr(simulation.Simulation, "plot", lambda *_: None)
    next(tmp_path.glob("steps/uncertainty-40-*")).unlink()
    assert simulate(*DATA, output_dir=tmp_path, **OPTIONS) == whole
    assert sizes == [15, 40]  # the model that suggests, and the one that was lost
    simulate(*DATA, output_dir=tmp_path, **OPTIONS | {"linear_c": 1, "budgets": [15], "strategies": ["random"]})
    assert sizes[2:] == [0, 15]  # other options reuse nothing


def test_it_refuses_an_unlabelled_pool_and_a_foreign_folder(tmp_path):
    with pytest.raises(DataError, match="pool has no labels"):
        simulate(DATA[0], [{"text": "ada sees maps"}], DATA[2], output_dir=tmp_path, **OPTIONS)
    (tmp_path / "results.json").write_text("mine")
    with pytest.raises(FileExistsError):
        simulate(*DATA, output_dir=tmp_path, **OPTIONS)


def test_a_taggers_answers_are_the_pools_entities(tmp_path, monkeypatch):
    monkeypatch.setattr(simulation.Simulation, "plot", lambda *_: None)
    records = [{key: record[key] for key in ("text", "entities")} for record in make_records("relations", 24)]
    options = {"task": "spans", "encoder": "cnn", "max_steps": 1, "hidden_size": 8, "embedding_size": 8}
    options |= {"seeds": [0], "budgets": [2], "strategies": ["random"]}
    step = simulate(records[:12], pool := records[12:18], records[18:], output_dir=tmp_path, **options).steps[-1]
    assert step.answers == sum(len(pool[place]["entities"]) for place in step.labelled) > 0
