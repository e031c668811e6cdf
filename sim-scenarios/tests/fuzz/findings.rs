//! What the fuzzing found, each as its smallest case.
