"""Music theory that the methods share: interval weights, key finding and metric trees."""
