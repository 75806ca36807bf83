"""Speed, memory and the slow models' scores. Run them on an idle machine."""
