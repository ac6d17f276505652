from pairflow.jobs import carry_out
from pairflow.split import split

carry_out(split)
