"""The console and the API: a second face over the services and views that the commands use."""
