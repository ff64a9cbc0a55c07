"""One module per file format. Each lists a file's variables as fragments, without reading their values."""
