"""CrossRE between English and Chinese: the GAN beside its baselines, for the CNN and the BiLSTM, both ways."""

from itertools import product

from common import DOMAINS, MULTILINGUAL, benchmark_parser, records

import hf_adapt

DIRECTIONS = [("english", "chinese"), ("chinese", "english")]
METHODS = {
    "translations only": {"method": "translate-train", "keep_source": False},
    "translate-train": {},
    "gan": {},
    "gan, lambda 0": {"method": "gan", "adversarial_weight": 0},
}

parser = benchmark_parser(__doc__, [0, 1, 2])
parser.add_argument("--encoders", nargs="+", default=["cnn", "bilstm"])
args = parser.parse_args()
for encoder, (source, target) in product(args.encoders, DIRECTIONS):
    comparison = hf_adapt.compare(
        records(f"crossre:{source}/{DOMAINS}:train+dev", args.data_dir),
        translation=records(f"crossre:{target}/{DOMAINS}:train+dev", args.data_dir),
        test=records(f"crossre:{target}/{DOMAINS}:test", args.data_dir),
        methods=METHODS,
        encoder=encoder,
        embeddings=MULTILINGUAL,
        seeds=args.seeds,
        output_dir=args.output_dir / f"{encoder}-{source}-{target}",
    )
    print(f"{encoder}, {source} to {target}\n\n{comparison}\n", flush=True)
