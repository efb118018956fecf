"""Tables as labs save them: delimited text, workbooks, Parquet and data frames."""
