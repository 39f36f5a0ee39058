"""The search page: a resident corpus, behind a web server that only this computer can reach."""
