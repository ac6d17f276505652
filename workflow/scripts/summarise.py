from pairflow.jobs import carry_out
from pairflow.summarise import summarise

carry_out(summarise)
