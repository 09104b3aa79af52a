from hf_adapt.evaluation.leakage import Leakage, count_leakage


def test_every_repeated_test_row_counts_whatever_its_label_case_and_spacing():
    training = [{"text": "Café closed .", "label": "a"}]
    test = [{"text": "cafe\u0301  closed.", "label": "b"}, {"text": "Café closed ."}, {"text": "Café opened."}]
    leakage = count_leakage(iter(test), iter(training))
    assert leakage == Leakage(leaked=2, records=3)
    assert "2 of 3" in str(leakage)


def test_bags_of_words_match_in_any_order_but_not_with_other_counts():
    test = [{"terms": ["b", "a"], "counts": [2.0, 1.0]}, {"terms": ["a", "b"], "counts": [2, 1]}]
    assert count_leakage(test, [{"terms": ["a", "b"], "counts": [1, 2]}]).leaked == 1
