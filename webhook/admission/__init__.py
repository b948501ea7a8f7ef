"""AdmissionReviews in and out, their metrics, and the registration that brings them."""
