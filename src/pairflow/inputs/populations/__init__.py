"""Population tables as offices publish them, down to the rows that divide one population.

`population_file` reads a table in four steps:

1. `grid` gives the file's cells as text.
2. `body` finds the header and the rows among titles and footnotes.
3. `layout` makes a row per amount, a `Counts`, with the help of `headings` and `offices`.
4. `choice` keeps the rows that --where asks for.

Once the variables are known, `partition` keeps the rows that count each person once, with the
help of `totals` and `overlaps`. All steps share `spellings`, `roles` and `measures`.
"""
