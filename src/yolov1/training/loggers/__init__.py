"""Lightning's loggers, adapted so that a resumed run continues its record."""
