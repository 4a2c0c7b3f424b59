"""The `sparkenc` command: options → input files → the library → output files.

pyspark, PyYAML and CleverCSV are imported only by the steps that use them.
"""
