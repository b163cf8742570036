"""scikit-learn and Spark."""
