"""The science and the rules. Nothing here knows of a database, a clock or Prefect."""
