"""Storage, splits, libsvm and Parquet in and out, and the batches of rows that every pass works on."""
