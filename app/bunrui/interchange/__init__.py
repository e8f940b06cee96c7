"""Models to and from files. Each format's module is imported when it is first used."""
