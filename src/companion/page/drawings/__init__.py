"""The chapters' larger pictures, with a module for each family of learners."""
