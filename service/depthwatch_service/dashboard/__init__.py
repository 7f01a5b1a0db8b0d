"""The dashboard and the reports: static files that draw the public JSON, and the code that hands them out."""
