"""SemEval-2010 task 8, in its own domain, by the official score."""

from common import ENGLISH, benchmark_parser, records

import hf_adapt

parser = benchmark_parser(__doc__, [0, 1, 2])
parser.add_argument("--encoders", nargs="+", default=["cnn", "pcnn", "google-bert/bert-base-uncased"])
args = parser.parse_args()
train, test = (records(f"semeval2010:{split}", args.data_dir) for split in ("train", "test"))
for encoder in args.encoders:
    comparison = hf_adapt.compare(
        train,
        test=test,
        methods=[],
        encoder=encoder,
        embeddings=ENGLISH if encoder in ("cnn", "pcnn", "bilstm") else None,
        seeds=args.seeds,
        output_dir=args.output_dir / encoder.replace("/", "--"),
    )
    print(f"{encoder}\n\n{comparison}\n", flush=True)
