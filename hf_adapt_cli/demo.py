"""`hf-adapt demo`"""

import argparse
import tempfile
from typing import Any

import hf_adapt
from hf_adapt import demo_data

SHOWN = 5


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--output-dir", metavar="DIR", help="keep the model here (default: it is not kept)")


def run(args: argparse.Namespace) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = args.output_dir or scratch
        options: Any = {"method": "gan", "encoder": "cnn", "source_language": "en", "target_language": "zh"}
        hf_adapt.adapt(demo_data.SOURCE, translation=demo_data.TRANSLATION, output_dir=folder, **options)
        pipe = hf_adapt.pipeline(folder)
        print("The cross-lingual GAN, trained on English and its translations, on new Chinese sentences.")
        print("The corpus is small and model-written: these scores are no evidence of accuracy.\n")
        print(hf_adapt.evaluate(pipe, demo_data.TEST), end="\n\n")
        for prediction in pipe(hf_adapt.read(demo_data.TEST).take(SHOWN)):
            print(hf_adapt.describe(prediction))
