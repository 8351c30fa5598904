mod agreement;
mod card;
mod push;
mod reading;
mod scenarios;
mod streams;
