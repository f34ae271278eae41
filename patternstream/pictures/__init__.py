"""Reports as Plotly figures, and the page that shows them in a notebook, a file or a browser."""
