"""Looking after a study: its state, its disk, and the cluster that it is to run on."""
