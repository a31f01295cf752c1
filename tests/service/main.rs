//! End-to-end tests: the real binary, real models, and real sockets on loopback.

#![expect(clippy::disallowed_methods, reason = "the service under test reads the system clock")]

mod access;
mod audit;
mod bad_input;
mod bench;
mod brain;
mod capture;
mod cli;
mod consolidation;
mod context;
mod damage;
mod download;
mod durability;
mod embeddings;
mod facts;
mod finding;
mod forgetting;
mod formats;
mod guard;
mod import_files;
mod import_plugins;
mod judge;
mod links;
mod memories;
mod model_check;
mod models;
mod owner;
mod people;
mod ranking;
mod released;
mod routes;
mod strength;
mod support;
mod tools;
mod transfer;
mod versions;
mod visibility;
mod working;
