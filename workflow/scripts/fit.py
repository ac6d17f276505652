from pairflow.jobs import carry_out
from pairflow.train import fit

carry_out(fit)
