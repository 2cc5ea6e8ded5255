-- A database to try the migration on. The application connects as shop_app.
CREATE ROLE shop_app LOGIN;
CREATE SCHEMA shop;

CREATE TABLE shop.migrations (version integer PRIMARY KEY, checked boolean NOT NULL DEFAULT false);
INSERT INTO shop.migrations VALUES (1, true);

CREATE TABLE shop.orders (id integer GENERATED ALWAYS AS IDENTITY PRIMARY KEY, dollars numeric NOT NULL);
INSERT INTO shop.orders (dollars) VALUES (42.00), (990.00), (7.25);

GRANT USAGE ON SCHEMA shop TO shop_app;
GRANT SELECT, INSERT ON shop.orders TO shop_app;
