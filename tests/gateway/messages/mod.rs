mod budget;
mod directory;
mod governed;
mod inbox;
mod pairing;
mod wire;
