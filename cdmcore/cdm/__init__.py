"""The record of a CDM, the columns of a batch of them, and what identifies one."""
