from pairflow.ingest import ingest
from pairflow.jobs import carry_out

carry_out(ingest)
