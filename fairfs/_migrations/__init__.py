"""Open the files that earlier releases wrote. Only loaders call this package.

The releases are identified by commit, because dd337b7 and e580fb7 both report version 0.1.0. The
module, class and field names in this package's strings are stored data: never rename them.
"""
