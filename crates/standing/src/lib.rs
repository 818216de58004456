//! Weight, reputation, rapport, trust and merit.
