from pairflow.jobs import carry_out
from pairflow.train import train

carry_out(train)
