"""One run as people see it, alike on the server's page and in a report.

A view is a function from a `Reading` to a typed record, and a macro of the same name in `templates/`:

    about(reading)          summary.py     what ran, and how it stands
    timeline(reading)       timeline.py    its steps on a time axis
    picture(reading)        diagram.py     its steps as a graph
    decisions(reading)      decisions.py   who decided what
    products(reading)       results.py     its result, files and artifacts
    source(reading, path)   source.py      a file of its bundle
    output(reading)         output.py      what it printed

A view decides nothing about a step: it asks the journal's fold, and reads only the records that it shows.
`views/parts.html` has the macros that they share. Each view is bounded, and says what it leaves out.
"""
