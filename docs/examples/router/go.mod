module example.org/downhill

go 1.27.0
