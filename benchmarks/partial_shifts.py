"""MAPDA beside DANN on CrossRE's domains: with the target cut to its four commonest labels, and whole."""

from statistics import fmean

from common import ENGLISH, benchmark_parser, commonest_labels, cut, records

import hf_adapt

SHIFTS = [("science", "politics"), ("politics", "ai"), ("ai", "science")]
KEPT_LABELS = 4

parser = benchmark_parser(__doc__, [0, 1, 2])
parser.add_argument("--encoder", default="cnn")
parser.add_argument("--methods", nargs="+", default=["dann", "mada", "mada-weight", "mapda"])
parser.add_argument("--kinds", nargs="+", choices=["partial", "full"], default=["partial", "full"])
args = parser.parse_args()
for kind in args.kinds:
    comparisons = []
    for source, domain in SHIFTS:
        target, test = (records(f"crossre:{domain}:{split}", args.data_dir) for split in ("train+dev", "test"))
        present = commonest_labels(target, KEPT_LABELS)
        if kind == "partial":
            target, test = cut(target, present), cut(test, present)
        comparison = hf_adapt.compare(
            records(f"crossre:{source}:train+dev", args.data_dir),
            target,
            test=test,
            methods=args.methods,
            encoder=args.encoder,
            embeddings=ENGLISH if args.encoder in ("cnn", "pcnn", "bilstm") else None,
            seeds=args.seeds,
            output_dir=args.output_dir / args.encoder.replace("/", "--") / f"{kind}-{source}-{domain}",
        )
        comparisons.append(comparison)
        print(f"{source} to {domain}, {kind}\n\n{comparison}\n", flush=True)
        if kind == "partial" and "mapda" in args.methods and (weights := comparison.rows["mapda"].class_weights):
            inside, outside = (
                fmean(weights[label] for label in weights if (label in present) == side) for side in (1, 0)
            )
            print(f"mapda's mean class weight: {inside:.2f} for the present labels, {outside:.2f} for the absent\n")
    print(f"Mean micro F1 of the {kind} shifts")
    for name in comparisons[0].rows:
        scores = [each.rows[name].means.get("micro_f1", float("nan")) for each in comparisons]
        print(f"  {name}: {100 * fmean(scores):.1f}")
