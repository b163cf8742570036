"""Write a LendingClub-shaped Parquet book of any size, in bounded memory."""

from pathlib import Path

from data_gen.output import command_line, write_parquet
from fastcard.data.synthetic import FEATURES, loan_chunks


def write(
    path: Path, rows: int, *, seed: int = 0, statuses: bool = False, true_pd: bool = False, features_only: bool = False
) -> None:
    chunks = loan_chunks(rows, seed=seed, statuses=statuses, true_pd=true_pd)
    kept = {*FEATURES, "bad", "loan_status", "true_pd"}
    if features_only:
        chunks = (chunk.select(name for name in chunk.columns if name in kept) for chunk in chunks)
    write_parquet(path, chunks)


if __name__ == "__main__":
    parser = command_line(__doc__, rows=2_000_000)
    parser.add_argument("--statuses", action="store_true", help="write loan_status in place of bad")
    parser.add_argument("--true-pd", action="store_true", help="add the probability behind each outcome")
    parser.add_argument("--features-only", action="store_true", help="leave out the ID and the dates")
    write(**vars(parser.parse_args()))
