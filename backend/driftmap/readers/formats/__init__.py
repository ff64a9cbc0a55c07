"""One module per file format. Each lists a file's variables as pieces, without reading their values."""
