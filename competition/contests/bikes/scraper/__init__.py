"""Making labelled ads: polling a listing site, and labelling what the polls saw."""
