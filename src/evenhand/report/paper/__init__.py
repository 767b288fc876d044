"""Tables, figures and a methods section as files that a paper can take as they are."""
