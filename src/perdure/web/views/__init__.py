"""One run as people see it, alike on the server's page and in a report.

A view is a function from a `Reading` to a typed record, and a macro of the same name in `templates/`:

    about(reading)                  views/about.html       what ran, and how it stands
    timeline(reading)               views/timeline.html    its steps on a time axis
    picture(reading)                views/picture.html     its steps as a graph
    decisions(reading)              views/decisions.html   who decided what
    products(reading)               views/products.html    its result, files and artifacts
    source(reading, path)           views/source.html      a file of its bundle
    output(database, cursor)        views/output.html      what it printed. It reads only what is new

`views/parts.html` has the macros that they share. Each view is bounded, and says what it leaves out.
"""
