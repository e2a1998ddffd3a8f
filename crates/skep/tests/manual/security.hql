CREATE DATABASE hr;
CREATE DATABASE sales;
CREATE TABLE hr.pay (name string, year int, amount int);
