"""The method, in numpy alone: arrays in, arrays out."""
