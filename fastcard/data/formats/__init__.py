"""Files as lazy frames: delimited text, workbooks, Parquet and Arrow."""
