"""The page and JSON API of `upreel serve`. Routes parse, call the service, and render. Internal."""
