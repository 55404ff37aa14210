"""Real servers for the tests to run against, each private and gone afterwards."""
