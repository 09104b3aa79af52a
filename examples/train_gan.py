"""Train a relation classifier for a language in which you have no labels, with the GAN of Zou et al. (2018).

    accelerate launch examples/train_gan.py
    accelerate launch examples/train_gan.py --source en.jsonl --translation zh.jsonl --test zh-test.jsonl \\
        --output-dir out

Without arguments it uses a small built-in, model-written corpus and downloads nothing.
"""

import argparse
import tempfile

from accelerate import PartialState
from transformers import AutoModel

import hf_adapt
from hf_adapt import demo_data

# This model's input embeddings put the words of 50 languages in one space.
BILINGUAL_VECTORS = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--source", nargs="+", help="labelled records in the source language")
parser.add_argument("--translation", nargs="+", help="their translations, with the labels carried over")
parser.add_argument("--target", nargs="+", help="unlabelled records in the target language")
parser.add_argument("--test", nargs="+", help="labelled records in the target language, only for scoring")
parser.add_argument("--output-dir", help="default: a new temporary folder")
parser.add_argument("--method", default="gan", help="or a baseline: translate-train, source-only")
parser.add_argument("--encoder", default="cnn", help="cnn, pcnn, bilstm or a Hub encoder")
parser.add_argument("--embeddings", help=f"a file of word vectors or a Hub model (default: {BILINGUAL_VECTORS})")
parser.add_argument("--adversarial-weight", type=float, help="the paper's lambda")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--overwrite-output-dir", action="store_true")
options = vars(parser.parse_args())

if options["source"] is None:
    if options["translation"] or options["target"] or options["test"]:
        parser.error("give --source too")
    options |= {"source": demo_data.SOURCE, "translation": demo_data.TRANSLATION, "test": demo_data.TEST}
elif options["embeddings"] is None and options["encoder"] in ("cnn", "pcnn", "bilstm"):
    options["embeddings"] = BILINGUAL_VECTORS
options["output_dir"] = options["output_dir"] or tempfile.mkdtemp(prefix="hf-adapt-")

# Two fits. The first trains an encoder and a classifier on the source. In the second, a copy of that encoder learns
# the translations while a discriminator pushes its features towards those of the frozen original.
try:
    run = hf_adapt.adapt(**options)
except (ValueError, OSError) as error:
    parser.exit(2, f"{error}\n")

if PartialState().is_main_process:
    print(run)
    # The output is an ordinary checkpoint. Without hf_adapt installed, add trust_remote_code=True.
    model = AutoModel.from_pretrained(run.output_dir)
    print(f"\nReloaded a {type(model).__name__} with {model.num_parameters():,} parameters.\n")

    pipe = hf_adapt.pipeline(run.output_dir)
    for prediction in pipe(list(hf_adapt.read(options["test"] or options["source"]))[:5]):
        print(hf_adapt.describe(prediction))
