"""The command line: arguments in, one call, errors out."""
