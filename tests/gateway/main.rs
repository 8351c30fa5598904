//! Tests that drive the real `aaa` binary on a real Postgres.

mod support;
mod wakes;

mod a2a;
mod aaa_dialect;
mod accounts;
mod arifos;
mod audit_log;
mod bad_input;
mod chat;
mod cli;
mod console;
mod durability;
mod faults;
mod inherited_faults;
mod invariants;
mod judge;
mod jwt;
mod manual;
mod mcp;
mod messages;
mod notices;
mod openapi;
mod operations;
mod private_postgres;
mod receipts;
mod review;
mod rules;
mod signing_key;
mod startup;
