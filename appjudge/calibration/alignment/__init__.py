"""`align`: guidance for the judge, learned from human labels and tested by cross-validation."""
