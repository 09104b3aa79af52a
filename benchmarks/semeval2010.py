"""SemEval-2010 task 8, in its own domain, by the official score."""

from common import ENGLISH, benchmark_parser, records

import hf_adapt

OVER_WORDS: dict = {"embeddings": ENGLISH, "validation_share": 0}  # the published CNN trains on all 8,000

parser = benchmark_parser(__doc__, [0, 1, 2])
parser.add_argument("--encoders", nargs="+", default=["cnn", ENGLISH])
args = parser.parse_args()
train, test = (records(f"semeval2010:{split}", args.data_dir) for split in ("train", "test"))
for encoder in args.encoders:
    comparison = hf_adapt.compare(
        train,
        test=test,
        methods=[],
        encoder=encoder,
        **OVER_WORDS if encoder in ("cnn", "pcnn", "bilstm") else {},
        seeds=args.seeds,
        output_dir=args.output_dir / encoder.replace("/", "--"),
    )
    print(f"{encoder}\n\n{comparison}\n", flush=True)
