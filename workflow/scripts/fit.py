from pairflow.fit import fit
from pairflow.jobs import carry_out

carry_out(fit)
